import { switchTheme, theme } from '../../lib/settings';
import { Button } from '../../ui/button';

export function ThemeButton() {
  const isDark = theme.value === 'dark';
  return (
    <Button
      kind="quiet"
      icon={isDark ? 'sun' : 'moon'}
      label={`Switch to the ${isDark ? 'light' : 'dark'} theme`}
      onClick={switchTheme}
    />
  );
}
