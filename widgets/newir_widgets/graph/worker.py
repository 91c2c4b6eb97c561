"""The layout process. It answers each line, which is DOT in a JSON string, with a line of JSON."""

import json
import sys


def main() -> None:
    import pygraphviz

    for line in sys.stdin:
        try:
            answer = json.loads(pygraphviz.AGraph(string=json.loads(line)).draw(format="json0", prog="dot"))
        except (OSError, ValueError) as error:
            answer = str(error)
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
