"""The style sheet of report.html."""

STYLE = """
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #1c2027; --soft: #626a77; --line: #e1e4e9;
  --good: #1a7f4b; --bad: #c0362c; --warn: #9a6700; --link: #2259c7; }
@media (prefers-color-scheme: dark) { :root { --page: #15171b; --card: #1f2228; --ink: #e8eaee; --soft: #9aa2af;
  --line: #32363e; --good: #4cc38a; --bad: #ff7b72; --warn: #e3b341; --link: #79a8ff; } }
* { box-sizing: border-box; }
body { max-width: 1080px; margin: 0 auto; padding: 36px 20px 64px; background: var(--page); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: break-word; }
h1 { margin: 0; font-size: 30px; line-height: 1.2; }
h2 { margin: 0 0 10px; font-size: 17px; }
p { margin: 8px 0; }
a { color: var(--link); }
.prompt { font-size: 17px; white-space: pre-wrap; }
.soft, th, dt, figcaption { color: var(--soft); }
.good { color: var(--good); } .bad { color: var(--bad); } .warn { color: var(--warn); }
.badge { padding: 3px 12px; border: 1.5px solid; border-radius: 20px; font-size: 14px; vertical-align: middle; }
dl, .pictures { display: grid; gap: 12px; margin: 18px 0 0; }
dl { grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)); }
dl div, section { padding: 14px 18px; border: 1px solid var(--line); border-radius: 10px; background: var(--card); }
dt, th, figcaption { font-size: 13px; font-weight: 500; }
dd { margin: 0; font-size: 22px; font-weight: 600; }
.pictures { grid-template-columns: repeat(12, 1fr); }
figure { margin: 0; grid-column: span 3; }
.moving figure:nth-child(-n+2) { grid-column: span 6; } .moving figure:nth-child(n+7) { grid-column: span 4; }
img { display: block; width: 100%; border-radius: 10px; }
figcaption { padding: 3px 4px 0; }
section { margin-top: 18px; overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 6px 16px 6px 0; text-align: left; vertical-align: top; }
td { border-top: 1px solid var(--line); }
.bar { display: inline-block; width: 90px; height: 8px; margin-right: 8px;
  border-radius: 4px; background: var(--line); }
.bar span { display: block; height: 100%; border-radius: 4px; background: currentColor; }
.score { white-space: nowrap; }
summary { font-size: 17px; font-weight: 700; cursor: pointer; }
ul { margin: 0; padding-left: 20px; } ul.files { columns: 280px; }
@media (max-width: 640px) { .pictures figure:nth-child(n) { grid-column: span 6; } }
"""
