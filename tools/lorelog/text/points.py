"""Cutting Markdown into points, each of which makes sense alone."""

import re
from collections.abc import Iterator, Sequence
from textwrap import indent

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

_TOGETHER = 600  # characters up to which numbered steps, or one described memory, stay one point
_LONGEST_PARENT = 200

_LISTS = ("bullet_list", "ordered_list")
_CODE = ("fence", "code_block")
_FRONTMATTER = re.compile(r"\s*---[ \t]*\n([\w-]+:.*?\n)---[ \t]*(?:\n|\Z)", re.DOTALL)
_DESCRIPTION = re.compile(r"^description:[ \t]*[\"']?(\w.*?)[\"']?[ \t]*$", re.MULTILINE)
_HTML = re.compile(r"<!--.*?(?:-->|\Z)|</?(?:details|summary|div|p|a|img|br|h\d|b|picture|source)\b[^<>]*>", re.DOTALL)
_BOLD_LINE = re.compile(r"(\*\*|__)[^*_]+[^*_.!。]\1[:：]?")
# What only leads elsewhere: an included file, a badge, a table of contents, a line of an index of memory files.
_POINTER = re.compile(r"(?:@\S+\s*)+|\[?!\[.*\)|\[[^\]]*\]\(#[^)]*\)|\[[^\]]*\]\([^/)]+\.md\)(?: [-—–] .*)?")


def points(markdown: str, within: str = "") -> list[str]:
    """Each is "Heading > parent: text". `within` is a folder, which comes first unless the title names it."""
    markdown = markdown.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    title = markdown.lstrip().partition("\n")[0]
    above, described = [] if title.startswith("# ") and f"{within}/" in title else [within], None
    if frontmatter := _FRONTMATTER.match(markdown):
        markdown, described = markdown[frontmatter.end() :], _DESCRIPTION.search(frontmatter[1])
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable("inline")
    blocks = Node(parser.parse(markdown)).children
    if described:
        above.append(_shortened(described[1]))
        if len(markdown) <= _TOGETHER and all(block.type == "paragraph" for block in blocks):
            return list(_point(above, "\n".join(map(_text, blocks))))
    return list(dict.fromkeys(_points(blocks, above)))


def _points(blocks: Sequence[Node], outer: list[str]) -> Iterator[str]:
    headings: dict[int, str] = {}
    runs = _with_their_code(blocks)
    lead: list[str] = []
    for run, following in zip(runs, [*(run[0].type for run in runs[1:]), ""], strict=False):
        block, above, lead = run[0], [*outer, *headings.values(), *lead], []
        if block.type == "bullet_list" or (block.type == "ordered_list" and len(_text(block)) > _TOGETHER):
            yield from (point for item in block.children for point in _item(item, above))
        elif block.type == "blockquote":
            yield from _points(block.children, above)
        elif block.type == "table":
            yield from (point for row in _rows(block) for point in _point(above, row))
        elif level := _level(run, following):
            title = _text(block).strip("*_:： ")
            headings = {depth: text for depth, text in headings.items() if depth < level}
            if title and not re.fullmatch(r"(?i)\S+\.md", title):
                headings[level] = _shortened(title)
        else:
            text = "\n".join(map(_text, run))
            if len(run) == 1 and following in (*_LISTS, "table") and text.rstrip("*_").endswith((":", "：")):
                lead = [_shortened(text)]
            if not lead or len(text) > _LONGEST_PARENT:
                yield from _point(above, text)


def _level(run: list[Node], following: str) -> int:
    """Of a heading, or of a bold line that serves as one; else 0."""
    if run[0].type == "heading":
        return int(run[0].tag[1])
    is_bold = len(run) == 1 and run[0].type == "paragraph" and _BOLD_LINE.fullmatch(_text(run[0]))
    return 7 if is_bold and following in (*_LISTS, "table") else 0


def _with_their_code(blocks: Sequence[Node]) -> list[list[Node]]:
    """A code block stays with the paragraph that introduces it."""
    runs: list[list[Node]] = []
    for block in blocks:
        if block.type in _CODE and runs and runs[-1][-1].type == "paragraph":
            runs[-1].append(block)
        else:
            runs.append([block])
    return runs


def _item(item: Node, above: list[str]) -> Iterator[str]:
    own = "\n".join(_text(block) for block in item.children if block.type not in _LISTS)
    own = f"{item.info}. {own}" if item.info and own else own
    below = list(_points([b for b in item.children if b.type in _LISTS], [*above, _shortened(own)]))
    if not below or len(own) > _LONGEST_PARENT or "\n" in own:
        yield from _point(above, own)
    yield from below


def _rows(table: Node) -> Iterator[str]:
    head, *rows = ([_text(cell) for cell in row.children] for part in table.children for row in part.children)
    for row in rows:
        yield "; ".join(f"{name}: {cell}" if name else cell for name, cell in zip(head, row, strict=True) if cell)


def _text(node: Node) -> str:
    if node.type in _CODE:
        fence = node.markup or "```"
        return f"{fence}{node.info}\n{node.content.rstrip()}\n{fence}"
    if node.type in ("inline", "html_block"):
        return " ".join((node.content if node.type == "inline" else _HTML.sub(" ", node.content)).split())
    if node.type == "table":
        return "\n".join(_rows(node))
    text = "\n".join(filter(None, map(_text, node.children)))
    if node.type == "list_item":
        return f"{f'{node.info}.' if node.info else '-'} {indent(text, '  ').lstrip()}"
    return text


def _shortened(text: str) -> str:
    line = text.partition("\n")[0].rstrip(":： ")
    return line if len(line) <= _LONGEST_PARENT else re.sub(r"\W+\w*$", "", line[:_LONGEST_PARENT]) + "…"


def _point(above: list[str], text: str) -> Iterator[str]:
    if re.search(r"\w", text) and not _POINTER.fullmatch(text):
        path = " > ".join(filter(None, above))
        gap = "\n" if re.match(r"```|~~~|\d+\. .*\n", text) else " "
        yield f"{path}:{gap}{text}" if path else text
