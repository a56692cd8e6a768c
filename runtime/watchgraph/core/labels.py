"""The few labels that users ask by, and the class names of detectors that stand for each."""

from functools import lru_cache

LABELS = ("person", "vehicle", "bicycle", "animal", "bag", "unknown")
COLORS = ("black", "gray", "white", "red", "orange", "yellow", "green", "blue", "purple", "pink", "brown")

PEDESTRIAN, VEHICLE, OTHER = 1, 3, 8
CLASS_NUMBERS = dict(zip(LABELS, (PEDESTRIAN, VEHICLE, 4, 14, 15, OTHER), strict=True))
"""As in MOTChallenge, whose own numbers end at 13."""

_NAMES = {
    "person": "people, pedestrian, human, man, woman, child, rider, worker",
    "vehicle": "car, truck, lorry, bus, van, motorcycle, motorbike, motor, taxi, train, tram, boat, tractor,"
    " forklift",
    "bicycle": "bike, cyclist, tricycle",
    "animal": "bird, cat, dog, horse, sheep, cow, elephant, bear, zebra, giraffe, deer, fox",
    "bag": "backpack, handbag, suitcase, luggage, package, parcel",
}
_LABEL_OF = {name: label for label, names in _NAMES.items() for name in (label, *names.split(", "))}

COCO_NAMES = tuple(
    name.replace("_", " ")
    for row in (
        "person bicycle car motorcycle airplane bus train truck boat traffic_light fire_hydrant stop_sign",
        "parking_meter bench bird cat dog horse sheep cow elephant bear zebra giraffe backpack umbrella",
        "handbag tie suitcase frisbee skis snowboard sports_ball kite baseball_bat baseball_glove skateboard",
        "surfboard tennis_racket bottle wine_glass cup fork knife spoon bowl banana apple sandwich orange",
        "broccoli carrot hot_dog pizza donut cake chair couch potted_plant bed dining_table toilet tv laptop",
        "mouse remote keyboard cell_phone microwave oven toaster sink refrigerator book clock vase scissors",
        "teddy_bear hair_drier toothbrush",
    )
    for name in row.split()
)
"""The 80 classes that most detectors are trained on, in their order."""


@lru_cache(4096)
def label_of(class_name: str) -> str:
    """The label for a detector's name of a class: `vehicle` for `truck`, and `unknown` if there is none."""
    return _LABEL_OF.get(class_name.casefold(), "unknown")
