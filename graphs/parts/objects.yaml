description: The boxes for a tracker - what a detector recognises, and whatever else is in the foreground.
# `blobs` are the foreground's boxes. `color` adds their appearance to the detector's, and `given` replaces both.
inputs: [frame, mask, blobs, color, given]
params: {detector: null, watch: null, ignore: null, zones: null}
nodes:
  found:     {use: detect.objects, from: {frame: frame, mask: mask}, model: "${detector}", when: "${detector}"}
  zoned:     {use: detect.zones, from: found, watch: "${watch}", ignore: "${ignore}", file: "${zones}"}
  described: {use: detect.appearance, from: {detections: zoned, image: color}}
  joined:    {use: detect.unrecognised, from: {found: described or zoned, moving: blobs}}
  crops:     {use: detect.crops, from: {frame: frame, mask: mask, detections: given or zoned}}
output: given or joined or blobs
