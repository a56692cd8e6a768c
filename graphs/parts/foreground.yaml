description: The cleaned foreground mask of a picture, inside the zones.
inputs: [image]
params: {method: gmm, watch: null, ignore: null, zones: null}
nodes:
  model:   {use: "background.${method}", from: image}
  cleaned: {use: mask.morphology, from: model.mask}
  zoned:   {use: mask.zones, from: cleaned, watch: "${watch}", ignore: "${ignore}"}
output: zoned
