#!/usr/bin/env python3
"""Checks that the manual names every element, property and choice, with the right defaults."""

import json
import re
import unittest
from pathlib import Path

import gi

gi.require_version("Gst", "1.0")
from gi.repository import GObject, Gst  # noqa: E402

DOCS = Path(__file__).parent.parent / "docs"
PLUGIN_ONLY = [
    "grayfilesink",
    "grayfilesrc",
    "grayfromyuv",
    "graytoyuv",
]  # the reference has the rest
COMMON = "Every element"


def sections_of(name):
    text = (DOCS / name).read_text("utf-8")
    return dict(re.findall(r"^## (.*)\n((?:(?!## ).*\n)*)", text, re.MULTILINE))


def properties_of(factory):
    specs = factory.create().list_properties()
    return [spec for spec in specs if spec.owner_type.name.startswith("GstGray")]


def is_choice(spec):
    return spec.value_type.is_a(GObject.TYPE_ENUM)


def choices_of(spec):
    values = spec.enum_class.__enum_values__.values() if is_choice(spec) else []
    return [value.value_nick for value in values]


class Manual(unittest.TestCase):
    def setUp(self):
        Gst.init(None)
        factories = Gst.Registry.get().get_feature_list_by_plugin("cudagray")
        self.elements = {factory.name: properties_of(factory) for factory in factories}
        self.prose, self.reference = sections_of("elements.md"), sections_of("reference.md")
        self.prose.pop("Elements with a page of their own")
        self.prose |= {page.stem: page.read_text("utf-8") for page in DOCS.glob("elements/*.md")}

    def test_every_element_has_its_sections(self):
        self.assertCountEqual(self.prose, [COMMON, *self.elements])
        self.assertCountEqual([*self.reference, *PLUGIN_ONLY], [COMMON, *self.elements])

    def check_row(self, spec, values, default):
        if is_choice(spec):
            self.assertEqual(re.findall("`(.*?)`", values), choices_of(spec))
            self.assertEqual(default, spec.default_value.value_nick)
        elif spec.value_type.is_a(GObject.TYPE_FLAGS):
            nicks = [it.first_value_nick for it in spec.flags_class.__flags_values__.values()]
            self.assertEqual(re.findall("`(.*?)`", values), nicks)
            self.assertEqual(default, spec.default_value.first_value_nick)
        elif spec.value_type == GObject.TYPE_STRING:
            self.assertEqual(default, spec.default_value or "unset")
        else:
            self.assertEqual(json.loads(default), spec.default_value)

    def test_the_reference_has_every_property(self):
        for element in self.elements.keys() - PLUGIN_ONLY:
            page = self.reference[COMMON] + self.reference[element].partition("| Result |")[0]
            found = re.findall(r"^\| `(.*?)` \| (.*?) \| `?(.*?)`? \|", page, re.MULTILINE)
            rows = {name: cells for name, *cells in found}
            for spec in self.elements[element]:
                with self.subTest(element=element, property=spec.name):
                    if spec.flags & GObject.ParamFlags.WRITABLE:
                        self.check_row(spec, *rows.pop(spec.name))
                    else:
                        self.assertIn(f"`{spec.name}`", self.prose[COMMON] + self.prose[element])
            self.assertFalse(rows, f"{element} lacks these")

    def test_the_other_elements_are_described_in_full(self):
        for element in PLUGIN_ONLY:
            for spec in self.elements[element]:
                for name in spec.name, *choices_of(spec):
                    with self.subTest(element=element, name=name):
                        self.assertIn(f"`{name}`", self.prose[COMMON] + self.prose[element])

    def test_stated_defaults_are_true(self):
        number = r"\((-?[\d.]+|true|false)[);,]"
        for element, specs in self.elements.items():
            page = self.prose[element]
            for spec in specs:
                with self.subTest(element=element, property=spec.name):
                    for stated in re.findall(f"`{spec.name}` {number}", self.prose[COMMON] + page):
                        self.assertEqual(json.loads(stated), spec.default_value)
                    stated = [name for name in choices_of(spec) if f"`{name}` (default" in page]
                    if stated:
                        self.assertIn(spec.default_value.value_nick, stated)


if __name__ == "__main__":
    unittest.main()
