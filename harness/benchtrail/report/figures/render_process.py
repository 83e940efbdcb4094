"""Run as a script: reads charts or pictures as JSON, one a line, and answers each with a line of JSON."""

import base64
import json
import sys

import vl_convert


def draw(line: str) -> dict[str, str]:
    return {"svg": vl_convert.vegalite_to_svg(line, allowed_base_urls=[])}


def rasterize(line: str) -> dict[str, str]:
    svg, scale = json.loads(line)
    png = vl_convert.svg_to_png(svg, scale=scale)
    return {"png": base64.b64encode(png).decode()}


def main(job: str) -> None:
    if job == "charts":
        # The first chart takes a second, whatever it is, so that second is spent before any is asked for.
        draw(json.dumps({"data": {"values": [{}]}, "mark": "text", "encoding": {"text": {"value": "a"}}}))
    work = draw if job == "charts" else rasterize
    for line in sys.stdin.buffer:
        try:
            answer = work(line.decode())
        except ValueError as error:
            answer = {"error": str(error)}
        print(f"\x1e{json.dumps(answer)}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
