description: A mixture of Gaussians over RGB, as a raw mask at full size.
nodes:
  video:      {use: source.video}
  picture:    {use: image.color, from: video}
  foreground: {use: background.gmm, from: picture, components: 3, deviations: 2.5, new_variance: 50}
  masks:      {use: sink.masks, from: foreground.mask}
