import { render } from 'preact';
import { openLaunchedFiles } from './state/intake';
import { isBusy } from './state/jobs';
import { registerServiceWorker } from './state/offline';
import { keepSetupsPerModel } from './state/per-model';
import './styles/index.css';
import { App } from './views/shell/app';

keepSetupsPerModel();
render(<App />, document.getElementById('app') as HTMLElement);
registerServiceWorker();
openLaunchedFiles();

addEventListener('beforeunload', (event) => {
  if (isBusy.value) event.preventDefault();
});
