description: The mean background with its selective update, as a raw mask at full size.
nodes:
  video:      {use: source.video}
  picture:    {use: image.gray, from: video}
  foreground: {use: background.mean, from: picture, threshold: 30, follow_below: 30}
  masks:      {use: sink.masks, from: foreground.mask}
