"""A real ONNX detector for rendered scenes, which knows each actor by the colour of its clothes or paint."""

import numpy as np
import onnx
from onnx import numpy_helper

RED, BLUE, GREEN, YELLOW = (45, 45, 175), (170, 70, 10), (40, 150, 30), (30, 200, 245)
CAST = {RED: "person", BLUE: "person", GREEN: "person", YELLOW: "car"}
_SIDE, _STEPS = 192, 11


def save_model(path, text, constants=None, **metadata):
    """A model from ONNX's text format."""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> {text}')
    for name, values in (constants or {}).items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(values, np.float32), name))
    onnx.helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
    onnx.save(model, path)
    return path


def save_detector(path, cast=CAST):
    """Finds one actor of each `color` in any pose, on the plain ground. It does not see other colours.

    A box grows from the middle of the colour over all that is not gray, so actors who touch share one.
    """
    # Each half of the picture is searched, since it may hold two looks.
    count, names = 2 * len(cast), sorted(set(cast.values()))
    keys = np.array(list(cast) * 2, float)[:, ::-1]
    grow = "".join(
        f"""wide{n} = MaxPool<kernel_shape=[1,15], pads=[0,7,0,7]>(grown{n})
        tall{n} = MaxPool<kernel_shape=[15,1], pads=[7,0,7,0]>(wide{n})
        grown{n + 1} = Mul(tall{n}, solid)
        """
        for n in range(_STEPS)
    )
    sides = "".join(
        f"""{name}_along = ReduceMax<axes=[{axis}], keepdims=0>(grown{_STEPS})
        {name}_places = Mul({name}_along, {ramp})
        {name} = ReduceMax<axes=[2]>({name}_places)
        """
        for name, axis, ramp in (("l", 2, "down"), ("t", 3, "down"), ("right", 2, "up"), ("bottom", 3, "up"))
    )
    text = f"""colors (float[1,3,{_SIDE},{_SIDE}] images) => (float[1,{count},6] output0) {{
        length = ReduceL2<axes=[1]>(images)
        along = Conv(images, keys)
        least = Mul(length, cosine)
        keyed = Greater(along, least)
        marked = Cast<to=1>(keyed)
        own = Mul(marked, halves)
        strength = Mul(own, along)
        dense = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>(strength)
        densest = GlobalMaxPool(dense)
        seed = Equal(dense, densest)
        grown0 = Cast<to=1>(seed)
        offset = Sub(images, ground)
        distance = ReduceL2<axes=[1]>(offset)
        apart = Greater(distance, tolerance)
        solid = Cast<to=1>(apart)
        {grow}{sides}
        left = Sub(side, l)
        top = Sub(side, t)
        peak = ReduceMax<axes=[3], keepdims=0>(densest)
        present = Greater(peak, enough)
        seen = Cast<to=1>(present)
        score = Mul(seen, sure)
        output0 = Concat<axis=2>(left, top, right, bottom, score, classes)
    }}"""
    lengths = np.linalg.norm(keys, axis=1)
    constants = {"cosine": 0.995, "ground": 0.53, "tolerance": 0.2, "side": _SIDE, "sure": 0.9}
    constants |= {"up": np.arange(1, _SIDE + 1), "down": np.arange(_SIDE, 0, -1)}
    constants["keys"] = (keys / lengths[:, None]).reshape(count, 3, 1, 1)
    upper = np.arange(_SIDE) < _SIDE // 2
    constants["halves"] = np.repeat([upper, ~upper], len(cast), axis=0).reshape(1, count, _SIDE, 1)
    constants["enough"] = 0.6 * lengths.reshape(1, count, 1) / 255
    constants["classes"] = np.reshape([names.index(name) for name in cast.values()] * 2, (1, count, 1))
    return save_model(path, text, constants, names=dict(enumerate(names)), end2end=True)
