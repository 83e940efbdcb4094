"""Run as a script: reads Vega-Lite charts, one a line, and answers each with a line of JSON."""

import json
import sys

import vl_convert


def main() -> None:
    # The first chart takes a second, whatever it is, so that second is spent before any is asked for.
    vl_convert.vegalite_to_svg(
        {"data": {"values": [{}]}, "mark": "text", "encoding": {"text": {"value": "a"}}}
    )
    for line in sys.stdin.buffer:
        try:
            answer = {"svg": vl_convert.vegalite_to_svg(line.decode(), allowed_base_urls=[])}
        except ValueError as error:
            answer = {"error": str(error)}
        print(f"\x1e{json.dumps(answer)}", flush=True)


if __name__ == "__main__":
    main()
