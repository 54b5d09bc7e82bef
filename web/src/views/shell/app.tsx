import { current } from '../../state/models';
import { DropVeil } from './drop-veil';
import { Landing } from './landing';
import { Toasts } from './toasts';
import { Workbench } from './workbench';

export function App() {
  return (
    <>
      {current.value ? <Workbench model={current.value} /> : <Landing />}
      <Toasts />
      <DropVeil />
    </>
  );
}
