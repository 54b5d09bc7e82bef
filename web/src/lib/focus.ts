/** Takes the focus if it was lost, as when the control that had it went away. */
export function catchFocus(element: Element | null | undefined): void {
  if (document.activeElement === document.body && element instanceof HTMLElement)
    element.focus({ preventScroll: true });
}
