"""Writes into a folder a project whose names are markup, and one of over 10,000 blocks."""

import sys
from pathlib import Path

from sb3 import Project, if_, join, repeat, say, when_flag

MARKUP = '</script><img src=x onerror="window.broken=1"><!--'


def hostile() -> Project:
    project = Project()
    sprite = project.sprite(MARKUP)
    variable = sprite.var(MARKUP)
    sprite.script(when_flag(), repeat(3, variable.set(join(variable, MARKUP)), say(variable)))
    return project


def large() -> Project:
    project = Project()
    for number in range(10):
        sprite = project.sprite(f"Sprite {number}")
        x, y = sprite.vars("x y")
        for script in range(5):
            steps = [if_(x * y > step + script, x.change(y - step), say(x)) for step in range(35)]
            sprite.script(when_flag(), repeat(10, *steps, y.change(1)))
    return project


if __name__ == "__main__":
    hostile().save(Path(sys.argv[1]) / "hostile.sb3")
    large().save(Path(sys.argv[1]) / "large.sb3")
