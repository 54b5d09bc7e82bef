import { useAsync } from '../../lib/use-async';
import { current } from '../../state/models';
import { Loaded } from '../../ui/loaded';
import { DropVeil } from './drop-veil';
import { Landing } from './landing';
import { Toasts } from './toasts';

export function App() {
  const model = current.value;
  // The first screen needs none of the views, so it does not wait for their code.
  const views = useAsync(() => import('./workbench'), []);
  return (
    <>
      {model ? (
        <Loaded outcome={views}>{({ Workbench }) => <Workbench model={model} />}</Loaded>
      ) : (
        <Landing />
      )}
      <Toasts />
      <DropVeil />
    </>
  );
}
