// In the oldest syntax, so that a browser which cannot run the page can still say so.
(function () {
  var isRecent =
    typeof WebAssembly === 'object' &&
    typeof Object.groupBy === 'function' &&
    CSS.supports('color', 'light-dark(red, red)') &&
    CSS.supports('selector(:has(a))');
  if (isRecent) return;
  var message = document.createElement('p');
  message.setAttribute('role', 'alert');
  message.textContent =
    'This browser is too old for Bitpress. It needs Chrome or Edge 123, Firefox 121, Safari 17.5, or a later one.';
  document.body.replaceChild(message, document.getElementById('app'));
})();
