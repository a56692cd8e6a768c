"""Detectors that run through transformers: a model folder, or a name on Hugging Face."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from watchgraph import UsageError
from watchgraph_nodes.detect._network import Candidates, Network

_USUAL_SIDE = 640


class HubNetwork(Network):
    def __init__(self, model: Path | str, device: str, side: int) -> None:
        import torch
        import transformers

        torch.set_num_threads(1)  # A worker is one core.
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        options: dict[str, Any] = {"local_files_only": isinstance(model, Path), "trust_remote_code": False}
        try:
            self._processor = transformers.AutoImageProcessor.from_pretrained(model, **options)
            self._model = transformers.AutoModelForObjectDetection.from_pretrained(model, **options)
            self._model.to(device.lower()).eval()
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise UsageError(f"the detector {model} cannot be loaded: {cause}") from None
        stored = self._processor.size
        # At another size than it learned on, DETR's boxes are off by a few percent of the picture.
        usual = stored.get("shortest_edge") or _USUAL_SIDE
        self.size = side or stored.get("width") or usual, side or stored.get("height") or usual
        names = self._model.config.id2label
        self.names = [names.get(number, "").replace("N/A", "") for number in range(max(names) + 1)]

    def candidates(self, picture: NDArray[np.uint8], least: float) -> Candidates:
        import torch

        rgb = np.ascontiguousarray(picture[..., ::-1])
        inputs = self._processor(images=rgb, do_resize=False, return_tensors="pt").to(self._model.device)
        with torch.inference_mode():
            outputs = self._model(**inputs)
        (found,) = self._processor.post_process_object_detection(outputs, least, [picture.shape[:2]])
        return Candidates(*(found[part].cpu().numpy() for part in ("boxes", "scores", "labels")))
