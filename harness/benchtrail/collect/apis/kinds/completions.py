"""Plain completions, without a chat template."""

from __future__ import annotations

from benchtrail.analysis.records.codec import Json
from benchtrail.collect.apis.api import Message, RequestOptions
from benchtrail.collect.apis.openai_style import OpenAiStyle


class CompletionsApi(OpenAiStyle):
    path = "/v1/completions"
    refuses_schema = "plain completions take no JSON schema"

    def body(self, options: RequestOptions, messages: list[Message], max_tokens: int) -> Json:
        prompt = "\n\n".join(message["content"] for message in messages)
        return {**self.common_fields(options, max_tokens), "prompt": prompt}


API = CompletionsApi()
