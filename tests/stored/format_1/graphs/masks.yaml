description: A foreground mask for every frame.
params: {method: adaptive, sensitivity: null, watch: null, ignore: null, zones: null}
nodes:
  video: {use: source.video, size: 640}
  color: {use: image.color, from: video, when: "${method} == adaptive"}
  gray:  {use: image.gray, from: video}
  foreground:
    use: parts/foreground
    from: color or gray
    method: ${method}
    sensitivity: ${sensitivity}
    watch: ${watch}
    ignore: ${ignore}
    zones: ${zones}
  masks: {use: sink.masks, from: foreground}
