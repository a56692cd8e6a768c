description: Robust PCA by alternating directions, as a raw mask at full size.
nodes:
  video:      {use: source.video}
  picture:    {use: image.gray, from: video}
  foreground: {use: background.rpca, from: picture, growth: 2.0, tolerance: 0.001}
  masks:      {use: sink.masks, from: foreground.mask}
