import type { OpenModel } from '../../state/models';
import { Empty } from '../../ui/empty';
import { CodeCard } from './code-card';
import { CompressCard } from './compress-card';
import { FirmwareCard } from './firmware-card';
import { InterfaceCard } from './interface-card';
import { TargetCard } from './target-card';

export function DeployView({ model }: { model: OpenModel }) {
  if (!model.setup.isOneModel) {
    return (
      <Empty
        icon="chip"
        title="For .tflite files"
        text="A .litertlm or .task file goes to LiteRT-LM or MediaPipe as it is."
      />
    );
  }
  const isForLiteRt = model.compressed.length === 0 && !model.setup.isLanguageModel;
  return (
    <div class="page" key={model}>
      {isForLiteRt && <CodeCard model={model} />}
      <TargetCard model={model} />
      <div class="columns">
        <InterfaceCard model={model} />
        <CompressCard model={model} />
      </div>
      <FirmwareCard model={model} />
    </div>
  );
}
