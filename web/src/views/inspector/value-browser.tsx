import { useState } from 'preact/hooks';
import { clamp } from '../../lib/numbers';
import { NumberField } from '../../ui/number-field';
import { Select } from '../../ui/select';
import { HeatMap } from './heat-map';
import { flatIndexOf, numbersPerElement, positionOf, widestAxes, type Values } from './slicing';
import { ValueGrid } from './value-grid';

interface Props {
  values: Values;
  /** The window's values for the heat map. */
  heat?: ArrayLike<number>;
  legend?: string;
  /** Asks for a window that starts at this element. */
  onNeed?: (start: number) => void;
}

/** A heat map to find a place in a tensor, and a grid of any two axes to read it. */
export function ValueBrowser({ values, heat, legend, onNeed }: Props) {
  const shape = values.shape.length > 0 ? values.shape : [1];
  const [axes, setAxes] = useState(widestAxes(shape));
  const [corner, setCorner] = useState(shape.map(() => 0));

  function moveTo(position: number[]) {
    setCorner(position);
    const flat = flatIndexOf(shape, position);
    const held = values.stored.length / numbersPerElement(values.type);
    const isWhole =
      values.start === 0 &&
      held >
        flatIndexOf(
          shape,
          shape.map((size) => size - 1),
        );
    if (!isWhole && (flat < values.start || flat > values.start + held / 2)) onNeed?.(flat);
  }

  const choices = shape.map((extent, axis) => [axis, `Axis ${axis} (${extent})`] as const);
  return (
    <>
      {heat && heat.length > 1 && (
        <HeatMap
          shape={shape}
          start={values.start}
          values={heat}
          onPick={(flat) => moveTo(positionOf(shape, flat))}
        />
      )}
      {shape.length > 2 && (
        <div class="slice-index">
          <Select
            label="Rows"
            value={axes.rows}
            choices={choices}
            onChange={(rows) =>
              setAxes({ rows, columns: rows === axes.columns ? axes.rows : axes.columns })
            }
          />
          <Select
            label="Columns"
            value={axes.columns}
            choices={[[-1, 'None'], ...choices.filter(([axis]) => axis !== axes.rows)]}
            onChange={(columns) => setAxes({ ...axes, columns })}
          />
        </div>
      )}
      <div class="slice-index">
        {shape.map(
          (extent, axis) =>
            extent > 1 && (
              <NumberField
                label={`Axis ${axis} ${axis === axes.rows || axis === axes.columns ? 'from' : 'at'}`}
                value={corner[axis]}
                min={0}
                max={extent - 1}
                onChange={(index = 0) =>
                  moveTo(corner.with(axis, clamp(Math.round(index), 0, extent - 1)))
                }
              />
            ),
        )}
      </div>
      <ValueGrid values={{ ...values, shape }} corner={corner} {...axes} />
      {legend && <small>{legend}</small>}
    </>
  );
}
