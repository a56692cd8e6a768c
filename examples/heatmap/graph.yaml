description: Draw where people spend their time.
params: {detector: null}
nodes:
  base:    {use: tracks, detector: "${detector}"}
  heatmap: {use: "./heatmap.py:Heatmap", from: base.tracks}
