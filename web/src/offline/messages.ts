/** Asks the service worker to fetch LiteRT.js for later use without a network. */
export const KEEP_LITERT = 'KEEP_LITERT';
