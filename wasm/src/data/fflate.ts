// Loaded on demand in place of the package itself, of which a bundler would then keep every export.
export { Inflate, unzlibSync } from 'fflate';
