import type { Picture } from '../../lib/pictures';

export function Preview({
  image: { rgba, width, height, origin },
}: {
  image: Picture & { origin: string };
}) {
  const paint = (canvas: HTMLCanvasElement | null) =>
    canvas?.getContext('2d')?.putImageData(new ImageData(rgba, width, height), 0, 0);
  return (
    <canvas
      ref={paint}
      width={width}
      height={height}
      role="img"
      aria-label={origin}
      title={origin}
    />
  );
}
