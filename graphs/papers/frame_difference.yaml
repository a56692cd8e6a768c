description: Frame differencing at a threshold of 25, as a raw mask at full size.
nodes:
  video:      {use: source.video}
  picture:    {use: image.gray, from: video}
  foreground: {use: background.difference, from: picture, threshold: 25}
  masks:      {use: sink.masks, from: foreground.mask}
