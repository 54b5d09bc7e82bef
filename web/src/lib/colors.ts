/** The value of a colour token such as `text` in the current theme, for drawing on a canvas. */
export function resolveColor(token: string): string {
  const probe = document.body.appendChild(document.createElement('i'));
  probe.style.color = `var(--${token})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

export const translucent = (color: string, alpha: number) =>
  `rgba(${channelsOf(color).join(',')},${alpha})`;

/** Red, green and blue of a resolved colour. */
export const channelsOf = (color: string) => (color.match(/[\d.]+/g) ?? []).slice(0, 3).map(Number);

export const canvasFont = (pixels: number, weight = 400) =>
  `${weight} ${pixels}px 'Inter Variable', system-ui, sans-serif`;
