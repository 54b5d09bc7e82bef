import { pathToFileURL } from 'node:url';
import { projectRoot } from '../../support/command.ts';
import { testInstalledPackage } from '../../support/package.ts';

// This installs the last commit, so it misses changes that are not committed yet.
await testInstalledPackage(async () => `git+${pathToFileURL(projectRoot)}`);
