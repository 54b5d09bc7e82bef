import { defineConfig } from 'vite';
import { VitePWA } from 'vite-plugin-pwa';
import { icons, manifestIcons } from './plugins/icons.ts';
import { litert } from './plugins/litert.ts';

export default defineConfig({
  // Relative, so that the site works under any path.
  base: './',
  // The content security policy allows no data: URL.
  build: { target: 'es2022', assetsInlineLimit: 0, modulePreload: { polyfill: false } },
  worker: { format: 'es' },
  plugins: [
    icons(),
    litert(),
    VitePWA({
      strategies: 'injectManifest',
      srcDir: 'src/offline',
      filename: 'service-worker.ts',
      injectRegister: false,
      injectManifest: {
        globPatterns: ['**/*'],
        globIgnores: ['manifest.webmanifest'],
        maximumFileSizeToCacheInBytes: 2 ** 25,
        rollupFormat: 'iife',
      },
      manifest: {
        name: 'Bitpress',
        short_name: 'Bitpress',
        description: 'Quantize and inspect .tflite (LiteRT) models on your own device.',
        display: 'standalone',
        theme_color: '#ffffff',
        background_color: '#f5f6f8',
        icons: manifestIcons,
        file_handlers: [
          {
            action: './',
            accept: { 'application/octet-stream': ['.tflite', '.litertlm', '.task'] },
          },
        ],
      },
    }),
  ],
});
