description: Follow one target by spatio-temporal context, with Kalman prediction and HOG verification.
params:
  box: ""             # x,y,w,h in the first frame, in pixels from 0
  overlay: false      # also write the video with the box and its trail
nodes:
  video:   {use: source.video}
  target:  {use: follow.stc, from: {frame: video}, box: "${box}", kalman: true, hog: true}
  table:   {use: sink.tracks, from: target}
  overlay: {use: sink.overlay, from: {tracks: target}, when: "${overlay}"}
