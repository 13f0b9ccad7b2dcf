#!/usr/bin/env python3
"""Checks that the manual names every element, property and choice, with the right defaults."""

import json
import re
import unittest
from pathlib import Path

import gi

gi.require_version("Gst", "1.0")
from gi.repository import GObject, Gst  # noqa: E402


class Manual(unittest.TestCase):
    def check_default(self, spec, page):
        with self.subTest(property=spec.name):
            for stated in re.findall(rf"`{spec.name}` \((-?[\d.]+|true|false)[);,]", page):
                self.assertEqual(json.loads(stated), spec.default_value)
            if spec.value_type.is_a(GObject.TYPE_ENUM):
                self.assertIn(f"`{spec.default_value.value_nick}` (default", page)

    def test_names_everything(self):
        Gst.init(None)
        text = (Path(__file__).parent.parent / "docs/elements.md").read_text()
        sections = dict(re.findall(r"^## (.*)\n((?:(?!## ).*\n)*)", text, re.MULTILINE))
        common = sections.pop("Every element")
        factories = Gst.Registry.get().get_feature_list_by_plugin("cudagray")
        self.assertCountEqual([factory.name for factory in factories], sections)
        for factory in factories:
            for spec in factory.create().list_properties():
                if not spec.owner_type.name.startswith("GstGray"):
                    continue
                page = common + sections[factory.name]
                self.check_default(spec, page)
                names = [spec.name]
                if spec.value_type.is_a(GObject.TYPE_ENUM):
                    names += [v.value_nick for v in spec.enum_class.__enum_values__.values()]
                for name in names:
                    with self.subTest(element=factory.name, name=name):
                        self.assertIn(f"`{name}`", page)


if __name__ == "__main__":
    unittest.main()
