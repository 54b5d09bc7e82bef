import { render } from 'preact';
import { openLaunchedFiles } from './state/intake';
import { isBusy } from './state/jobs';
import { holdsResults, models } from './state/models';
import { registerServiceWorker } from './state/offline';
import './styles/index.css';
import { App } from './views/shell/app';

// In a browser that is too old, browser-check.js has put a message in its place.
const root = document.getElementById('app');
if (root) {
  render(<App />, root);
  registerServiceWorker(() => isBusy.value || models.value.length > 0);
  openLaunchedFiles();
}

addEventListener('beforeunload', (event) => {
  if (isBusy.value || holdsResults.value) event.preventDefault();
});
