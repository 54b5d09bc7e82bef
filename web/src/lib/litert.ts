/** Where the site serves LiteRT.js, with which the module checks a result. */
export const LITERT = { wasmFolder: new URL('litert/', document.baseURI).href };
