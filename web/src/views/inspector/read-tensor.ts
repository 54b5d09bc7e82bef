import { inspectTensor, type InspectTensorOptions } from 'bitpress';
import type { Subject } from './explorer';

export const readTensor = (
  { model, subgraph }: Subject,
  tensor: number,
  options: InspectTensorOptions,
) =>
  inspectTensor(model.bundle?.shown ?? model.file, tensor, {
    section: model.inspection.container?.section,
    subgraph: subgraph.index,
    ...options,
  });
