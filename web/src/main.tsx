import { render } from 'preact';
import { openLaunchedFiles } from './state/intake';
import { isBusy } from './state/jobs';
import { registerServiceWorker } from './state/offline';
import './styles/index.css';
import { App } from './views/shell/app';

render(<App />, document.getElementById('app') as HTMLElement);
registerServiceWorker();
openLaunchedFiles();

addEventListener('beforeunload', (event) => {
  if (isBusy.value) event.preventDefault();
});
