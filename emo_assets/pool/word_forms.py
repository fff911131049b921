"""The English words that name one emotion, so that "angry" is read as the label "anger"."""

from collections.abc import Collection

_FAMILIES = [
    family.split()
    for family in (
        "anger angry angered",
        "joy joyful joyous happy happiness",
        "sadness sad saddened",
        "neutral neutrality",
        "fear fearful afraid scared frightened",
        "surprise surprised",
        "disgust disgusted",
        "contempt contemptuous",
        "anxiety anxious",
        "depression depressed",
        "shame ashamed",
        "guilt guilty",
        "excitement excited",
        "frustration frustrated",
        "annoyance annoyed",
        "disappointment disappointed",
        "embarrassment embarrassed",
        "gratitude grateful",
        "pride proud",
        "jealousy jealous",
        "envy envious",
        "loneliness lonely",
        "nervousness nervous",
        "nostalgia nostalgic",
        "hope hopeful",
        "optimism optimistic",
        "confidence confident",
        "contentment content contented",
        "anticipation anticipating",
        "apprehension apprehensive",
        "terror terrified",
        "fury furious",
        "devastation devastated",
        "confusion confused",
        "curiosity curious",
        "amusement amused",
        "relief relieved",
        "remorse remorseful",
        "grief grieving",
        "boredom bored",
        "calm calmness",
    )
]


def forms_of(label: str, categories: Collection[str]) -> list[str]:
    """Where two categories are of one family, each has only its own word."""
    present = {category.casefold() for category in categories}
    for family in _FAMILIES:
        if label.casefold() in family and len(present.intersection(family)) == 1:
            return family
    return [label]
