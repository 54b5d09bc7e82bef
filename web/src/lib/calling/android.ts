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

/** Kotlin's name for each type, and its bytes. */
const TYPES: Record<string, [name: string, bytes: number]> = {
  float32: ['Float', 4],
  int8: ['Byte', 1],
  uint8: ['Byte', 1],
  int32: ['Int', 4],
  int64: ['Long', 8],
};

/** ByteBuffer has putFloat and getInt, but put and get for bytes. */
const accessor = (type: string) => TYPES[type][0].replace('Byte', '');

const floats = (values: string[]) =>
  `floatArrayOf(${values.map((value) => `${value}f`).join(', ')})`;

function pictureSteps(image: ImageSettings): string[] {
  const {
    fit,
    size: { width, height },
    mean,
    std,
    keptShare,
  } = image;
  const placing =
    fit === 'stretch'
      ? [`val place = RectF(0f, 0f, ${width}f, ${height}f)`]
      : [
          `val zoom = ${fit === 'crop' ? 'maxOf' : 'minOf'}(${width}f / picture.width, ${height}f / picture.height)`,
          'val place = RectF(0f, 0f, picture.width * zoom, picture.height * zoom)',
          `place.offset((${width} - place.width()) / 2, (${height} - place.height()) / 2)`,
        ];
  return [
    `val fitted = Bitmap.createBitmap(${width}, ${height}, Bitmap.Config.ARGB_8888)`,
    ...(fit === 'pad' ? [`fitted.eraseColor(Color.rgb(${padColorOf(image)}))`] : []),
    ...placing,
    ...(keptShare
      ? [
          `val margin = ${literal((1 / keptShare - 1) / 2)}f`,
          'place.inset(-margin * place.width(), -margin * place.height())',
        ]
      : []),
    '// A hardware bitmap, as ImageDecoder gives, cannot be drawn on this canvas.',
    'val readable = picture.copy(Bitmap.Config.ARGB_8888, false)',
    'Canvas(fitted).drawBitmap(readable, null, place, Paint(Paint.FILTER_BITMAP_FLAG))',
    `val colors = IntArray(${width * height})`,
    `fitted.getPixels(colors, 0, ${width}, 0, 0, ${width}, ${height})`,
    `val mean = ${floats(perChannel(image, mean))}`,
    `val std = ${floats(perChannel(image, std))}`,
    `val values = FloatArray(${width * height * channelsOf(image)})`,
    'colors.forEachIndexed { pixel, color ->',
    ...['red', 'green', 'blue'].map((name) => `    val ${name} = Color.${name}(color).toFloat()`),
    `    floatArrayOf(${levelsOf(image, 'f')}).forEachIndexed { channel, level ->`,
    `        values[${placeOf(image)}] = (level - mean[channel]) / std[channel]`,
    '    }',
    '}',
  ];
}

function parameterOf(input: Input, suffix = ''): string {
  if (input.image) return `picture${suffix}: Bitmap`;
  return `values${suffix}: ${isRounded(input) ? 'Float' : TYPES[input.type][0]}Array`;
}

function prepare(input: Input, index: number): string {
  const { image, type, scale, zeroPoint = 0 } = input;
  const [name, bytes] = TYPES[type];
  const code = `Math.round(${scale ? `value / ${literal(scale)}f` : 'value'})${plus(zeroPoint)}`;
  // Math.round gives an Int, which wider types hold as it is.
  const clamping = bytes === 1 ? `.coerceIn(${codeRange(input).join(', ')})` : '';
  const stored = isRounded(input) ? `(${code})${clamping}.to${name}()` : 'value';
  const steps = [
    ...(image ? pictureSteps(image) : []),
    `val buffer = bufferOf(values.size * ${bytes})`,
    `for (value in values) buffer.put${accessor(type)}(${stored})`,
    'buffer.rewind()',
    'return buffer',
  ];
  return lines(
    describeInput(input).map((line) => `    // ${line}`),
    `    private fun prepare${index}(${parameterOf(input)}): ByteBuffer {`,
    steps.map((step) => `        ${step}`),
    '    }',
    '',
  );
}

function result(port: PortInfo, index: number): string {
  const { type, scale, zeroPoint = 0 } = port;
  const [name, bytes] = TYPES[type];
  const read = `outputs[${index}].get${accessor(type)}(it * ${bytes})`;
  const stored = type === 'uint8' ? `(${read}.toInt() and 0xFF)` : read;
  const real = scale
    ? `(${stored}${plus(-zeroPoint)}) * ${literal(scale)}f`
    : name === 'Float'
      ? stored
      : `${stored}.toFloat()`;
  return lines(
    `            // ${describePort(port)}`,
    `            FloatArray(outputs[${index}].capacity() / ${bytes}) { ${real} },`,
  );
}

/** In a string, Kotlin takes a dollar sign for a template, and knows no \f. */
const stringOf = (text: string) =>
  `"${text.replace(/[\p{Cc}"\\$]/gu, (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, '0')}`)}"`;

function write({ fileName, inputs, outputs }: Call): string {
  const names = inputs.map(({ image }, index) => `${image ? 'picture' : 'values'}${index}`);
  const resizing = inputs.flatMap((input, index) =>
    input.image && input.shapeSignature
      ? `        interpreter.resizeInput(${index}, intArrayOf(${shapeOf(input).join(', ')}))`
      : [],
  );
  return lines(
    '// Depend on com.google.ai.edge.litert:litert 1.x, and put the model in src/main/assets.',
    'import android.content.Context',
    inputs.some(({ image }) => image) && 'import android.graphics.*',
    'import java.nio.ByteBuffer',
    'import java.nio.ByteOrder',
    'import org.tensorflow.lite.Interpreter',
    '',
    'class Model(context: Context) : AutoCloseable {',
    `    private val file = context.assets.open(${stringOf(fileName)}).use { it.readBytes() }`,
    '    private val interpreter = Interpreter(bufferOf(file.size).put(file).apply { rewind() })',
    '',
    '    private fun bufferOf(bytes: Int) = ByteBuffer.allocateDirect(bytes).order(ByteOrder.nativeOrder())',
    '',
    inputs.map(prepare),
    `    fun predict(${inputs.map((input, index) => parameterOf(input, String(index))).join(', ')}): List<FloatArray> {`,
    resizing.length > 0 && [...resizing, '        interpreter.allocateTensors()'],
    `        val inputs = arrayOf<Any>(${names.map((name, index) => `prepare${index}(${name})`).join(', ')})`,
    `        val outputs = List(${outputs.length}) { bufferOf(interpreter.getOutputTensor(it).numBytes()) }`,
    '        interpreter.runForMultipleInputsOutputs(inputs, outputs.indices.associateWith<Int, Any> { outputs[it] })',
    '        return listOf(',
    outputs.map(result),
    '        )',
    '    }',
    '',
    '    override fun close() = interpreter.close()',
    '}',
  );
}

export const ANDROID: Language = { name: 'Android', types: Object.keys(TYPES), write };
