description: One Gaussian per pixel, as a raw mask at full size.
nodes:
  video:      {use: source.video}
  picture:    {use: image.gray, from: video}
  foreground: {use: background.gaussian, from: picture, first_sigma: 10}
  masks:      {use: sink.masks, from: foreground.mask}
