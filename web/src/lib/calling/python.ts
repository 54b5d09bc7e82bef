import type { ImageSettings, PortInfo } from 'bitpress';
import {
  codeRange,
  describeInput,
  describePort,
  isRounded,
  lines,
  literal,
  padColorOf,
  perChannel,
  plus,
  shapeOf,
} from './call';
import type { Call, Input, Language } from './call';

function pictureSteps(image: ImageSettings): string[] {
  const { fit, color, layout, size, mean, std, keptShare } = image;
  const sides = `(${size.width}, ${size.height})`;
  const resized = {
    stretch: `picture.resize(${sides}, Image.BILINEAR)`,
    crop: `ImageOps.fit(picture, ${sides}, Image.BILINEAR)`,
    pad: `ImageOps.pad(picture, ${sides}, Image.BILINEAR, (${padColorOf(image)}))`,
  }[fit];
  return [
    'picture = ImageOps.exif_transpose(picture).convert("RGB")',
    keptShare !== undefined &&
      `picture = ImageOps.crop(picture, tuple(round(side * ${literal((1 - keptShare) / 2)}) for side in picture.size))`,
    `values = np.asarray(${resized}, np.float32)`,
    color === 'bgr' && 'values = values[..., ::-1]',
    color === 'gray' && 'values = values @ [[0.299], [0.587], [0.114]]',
    `values = (values - [${perChannel(image, mean).join(', ')}]) / [${perChannel(image, std).join(', ')}]`,
    layout === 'channels-first' && 'values = values.transpose(2, 0, 1)',
  ].filter((line) => line !== false);
}

function prepare(input: Input, index: number): string {
  const { image, type, scale, zeroPoint = 0, shapeSignature } = input;
  const shape = image ? shapeOf(input) : shapeSignature ? undefined : input.shape;
  const scaled = scale ? `np.asarray(values) / ${literal(scale)}` : 'values';
  const steps = [
    ...describeInput(input).map((line) => `# ${line}`),
    ...(image ? pictureSteps(image) : []),
    isRounded(input) &&
      `values = np.clip(np.rint(${scaled})${plus(zeroPoint)}, ${codeRange(input).join(', ')})`,
    `return np.asarray(values, "${type}")${shape ? `.reshape([${shape.join(', ')}])` : ''}`,
  ];
  return lines(
    `def prepare_${index}(${image ? 'picture' : 'values'}):`,
    steps.map((step) => step && `    ${step}`),
    '',
    '',
  );
}

function result(port: PortInfo, index: number): string {
  const { scale, zeroPoint = 0 } = port;
  const stored = `outputs[${index}]`;
  const real = scale
    ? `(${stored}.astype(np.float32)${plus(-zeroPoint)}) * ${literal(scale)}`
    : stored;
  return `        ${real},  # ${describePort(port)}`;
}

const write = ({ fileName, inputs, outputs }: Call) => {
  const hasPictures = inputs.some(({ image }) => image);
  const names = inputs.map(({ image }, index) => `${image ? 'picture' : 'values'}_${index}`);
  return lines(
    `# pip install ai-edge-litert${hasPictures ? ' pillow' : ''}`,
    'import numpy as np',
    'from ai_edge_litert.interpreter import Interpreter',
    hasPictures && 'from PIL import Image, ImageOps',
    '',
    `interpreter = Interpreter(model_path=${JSON.stringify(fileName)})`,
    'interpreter.allocate_tensors()',
    '',
    '',
    inputs.map(prepare),
    `def predict(${names.join(', ')}):`,
    hasPictures && '    # Open a picture with Image.open(path).',
    `    inputs = [${names.map((name, index) => `prepare_${index}(${name})`).join(', ')}]`,
    inputs.some(({ shapeSignature }) => shapeSignature) && [
      '    for port, values in zip(interpreter.get_input_details(), inputs):',
      '        interpreter.resize_tensor_input(port["index"], values.shape)',
      '    interpreter.allocate_tensors()',
    ],
    '    for port, values in zip(interpreter.get_input_details(), inputs):',
    '        interpreter.set_tensor(port["index"], values)',
    '    interpreter.invoke()',
    '    outputs = [interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()]',
    '    return [',
    outputs.map(result),
    '    ]',
  );
};

export const PYTHON: Language = {
  name: 'Python',
  types: ['float32', 'float16', 'float64', 'int8', 'uint8', 'int16', 'int32', 'int64', 'bool'],
  write,
};
