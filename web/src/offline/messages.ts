/** Asks the service worker to fetch LiteRT.js for later use without a network. It answers whether it did. */
export const KEEP_LITERT = 'KEEP_LITERT';
