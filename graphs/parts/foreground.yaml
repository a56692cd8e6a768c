description: The finished foreground mask of a picture, inside the zones.
inputs: [image]
params: {method: adaptive, sensitivity: null, provisional: false, watch: null, ignore: null, zones: null}
nodes:
  adaptive:
    use: background.adaptive
    from: image
    sensitivity: ${sensitivity}
    provisional: ${provisional}
    when: ${method} == adaptive
  model:    {use: "background.${method}", from: image, when: "${method} != adaptive"}
  cleaned:  {use: mask.morphology, from: model.mask}
  zoned:
    use: mask.zones
    from: adaptive.mask or cleaned
    watch: ${watch}
    ignore: ${ignore}
    file: ${zones}
output: zoned
