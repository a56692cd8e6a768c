description: Sliding-window NMF from a random start for each frame, as a raw mask at full size.
nodes:
  video:      {use: source.video}
  picture:    {use: image.gray, from: video}
  foreground: {use: background.nmf, from: picture, window: 20, spacing: 0, cold: true, updates: 10}
  masks:      {use: sink.masks, from: foreground.mask}
