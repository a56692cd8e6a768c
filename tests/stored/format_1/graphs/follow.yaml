description: Follow one target from a box.
params:
  box: ""             # x,y,w,h in the first frame, in pixels from 0
  method: correlation # or a paper's tracker: stc, particles, mean_shift
  overlay: false      # also write the video with the box and its trail
nodes:
  video:   {use: source.video}
  target:  {use: "follow.${method}", from: {frame: video}, box: "${box}"}
  table:   {use: sink.tracks, from: target}
  overlay: {use: sink.overlay, from: {tracks: target}, when: "${overlay}"}
