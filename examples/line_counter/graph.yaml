description: Count who crosses a line.
params: {x: 0.5}
nodes:
  base:    {use: tracks}
  counter: {use: "./line_counter.py:LineCounter", from: base.tracks, x: "${x}"}
