"""Reads the inbox's HTML into a tree."""

from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

VOID = {"meta", "link", "img", "input"}


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()

    def handle_starttag(self, tag, attrs):
        self.tree.start(tag, {name: value or "" for name, value in attrs})
        if tag in VOID:
            self.tree.end(tag)

    def handle_endtag(self, tag):
        self.tree.end(tag)

    def handle_data(self, data):
        self.tree.data(data)


def parse(html):
    parser = _Parser()
    parser.feed(html)
    parser.close()
    return parser.tree.close()


def text_of(element):
    return "".join(element.itertext())


def hidden_fields(element):
    return {field.get("name"): field.get("value") for field in element.iterfind(".//input[@type='hidden']")}
