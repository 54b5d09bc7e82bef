import { servePoolThread } from './pool-thread.js';

const handle = servePoolThread();
addEventListener('message', (event) => handle(event.data));
