import { openBlob } from './blob-reader.js';
import { decodeImage } from './browser-images.js';
import { serve } from './serve.js';

const handle = serve({
  post: (message, transfer) => postMessage(message, { transfer }),
  open: (file) => openBlob((file as { blob: Blob }).blob, file.name),
  decodeImage,
});
addEventListener('message', (event) => handle(event.data));
