import type { ImageSettings, PortInfo } from 'bitpress';
import {
  channelsOf,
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
import { levelsOf, placeOf } from './pixel-loop';

const ARRAYS: Record<string, string> = {
  float32: 'Float32Array',
  int32: 'Int32Array',
  uint8: 'Uint8Array',
};

function pictureSteps(image: ImageSettings): string[] {
  const {
    fit,
    size: { width, height },
    mean,
    std,
    keptShare,
  } = image;
  const drawing =
    fit === 'stretch'
      ? [`canvas.drawImage(picture, 0, 0, ${width}, ${height});`]
      : [
          `const zoom = Math.${fit === 'crop' ? 'max' : 'min'}(${width} / picture.width, ${height} / picture.height);`,
          'const [width, height] = [picture.width * zoom, picture.height * zoom];',
          `canvas.drawImage(picture, (${width} - width) / 2, (${height} - height) / 2, width, height);`,
        ];
  return [
    `const canvas = new OffscreenCanvas(${width}, ${height}).getContext("2d");`,
    'canvas.imageSmoothingQuality = "high";',
    ...(fit === 'pad'
      ? [
          `canvas.fillStyle = "rgb(${padColorOf(image)})";`,
          `canvas.fillRect(0, 0, ${width}, ${height});`,
        ]
      : []),
    ...(keptShare
      ? [
          `canvas.translate(${width / 2}, ${height / 2});`,
          `canvas.scale(${literal(1 / keptShare)}, ${literal(1 / keptShare)});`,
          `canvas.translate(${-width / 2}, ${-height / 2});`,
        ]
      : []),
    ...drawing,
    `const { data } = canvas.getImageData(0, 0, ${width}, ${height});`,
    `const mean = [${perChannel(image, mean).join(', ')}];`,
    `const std = [${perChannel(image, std).join(', ')}];`,
    `const values = new Float32Array(${width * height * channelsOf(image)});`,
    `for (let pixel = 0; pixel < ${width * height}; pixel++) {`,
    '  const [red, green, blue] = data.subarray(4 * pixel, 4 * pixel + 3);',
    `  [${levelsOf(image)}].forEach((level, channel) => {`,
    `    values[${placeOf(image)}] = (level - mean[channel]) / std[channel];`,
    '  });',
    '}',
  ];
}

function prepare(input: Input, index: number): string {
  const { image, type, scale, zeroPoint = 0 } = input;
  const [lowest, highest] = codeRange(input);
  const code = `Math.round(${scale ? `value / ${literal(scale)}` : 'value'})${plus(zeroPoint)}`;
  const rounding = isRounded(input)
    ? `, (value) => Math.min(Math.max(${code}, ${lowest}), ${highest})`
    : '';
  const steps = [
    ...(image ? pictureSteps(image) : []),
    `const stored = ${ARRAYS[type]}.from(values${rounding});`,
    `return new Tensor(stored, [${shapeOf(input).join(', ')}]);`,
  ];
  return lines(
    describeInput(input).map((line) => `// ${line}`),
    `function prepare${index}(${image ? 'picture' : 'values'}) {`,
    steps.map((step) => `  ${step}`),
    '}',
    '',
  );
}

function result(port: PortInfo, index: number): string {
  const { scale, zeroPoint = 0 } = port;
  const stored = `stored[${index}]`;
  const real = scale
    ? `Float32Array.from(${stored}, (code) => (code${plus(-zeroPoint)}) * ${literal(scale)})`
    : stored;
  return `    ${real}, // ${describePort(port)}`;
}

function write({ fileName, inputs, outputs }: Call): string {
  const names = inputs.map(({ image }, index) => `${image ? 'picture' : 'values'}${index}`);
  return lines(
    '// npm install @litertjs/core, and serve its wasm folder as litert/.',
    'import { loadAndCompile, loadLiteRt, Tensor } from "@litertjs/core";',
    '',
    'await loadLiteRt("litert/");',
    `const model = await loadAndCompile(${JSON.stringify(encodeURIComponent(fileName))}, { accelerator: "wasm" });`,
    '',
    inputs.map(prepare),
    inputs.some(({ image }) => image) && '// Make a picture with createImageBitmap(fileOrElement).',
    `export async function predict(${names.join(', ')}) {`,
    `  const inputs = [${names.map((name, index) => `prepare${index}(${name})`).join(', ')}];`,
    '  const outputs = await model.run(inputs);',
    '  const stored = await Promise.all(outputs.map((tensor) => tensor.data()));',
    '  for (const tensor of [...inputs, ...outputs]) tensor.delete();',
    '  return [',
    outputs.map(result),
    '  ];',
    '}',
  );
}

export const WEB: Language = { name: 'Web', types: Object.keys(ARRAYS), write };
