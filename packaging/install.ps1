# Installs liao from a release, once the archive's checksum holds.
# Usage: powershell -ExecutionPolicy Bypass -File install.ps1 ADDRESS, where ADDRESS/SHA256SUMS is the release's list;
# or set LIAO_RELEASE_URL. LIAO_INSTALL_DIR names the folder, which is otherwise %LOCALAPPDATA%\Programs\liao.
# This file starts with a byte-order mark, without which Windows PowerShell would misread its Chinese.
param(
    [string]$Release = $env:LIAO_RELEASE_URL,
    [string]$Folder = $env:LIAO_INSTALL_DIR
)
$ErrorActionPreference = 'Stop'
# Windows PowerShell downloads many times slower while it draws a progress bar.
$ProgressPreference = 'SilentlyContinue'
$scratch = Join-Path ([IO.Path]::GetTempPath()) ([IO.Path]::GetRandomFileName())

function Get-ReleaseFile([string]$Name) {
    $address = "$($Release.TrimEnd('/'))/$Name"
    $path = Join-Path $scratch $Name
    try {
        Invoke-WebRequest -UseBasicParsing -Uri $address -OutFile $path
    } catch {
        throw "无法下载 (cannot download) ${address}: $($_.Exception.Message)"
    }
    $path
}

try {
    if (-not $Release) { throw "请给出发布地址 (give the release's address): install.ps1 ADDRESS" }
    if (-not $Folder) { $Folder = Join-Path $env:LOCALAPPDATA 'Programs\liao' }
    New-Item -ItemType Directory -Path $scratch | Out-Null

    $pattern = '^([0-9a-f]{64}) [ *](liao-[0-9A-Za-z.+-]+-x86_64-pc-windows-gnu)\.zip$'
    $line = Select-String -LiteralPath (Get-ReleaseFile 'SHA256SUMS') -Pattern $pattern | Select-Object -Last 1
    if (-not $line) { throw '这次发布里没有这个系统的版本 (this release has no build for this system): Windows' }
    $checksum, $name = $line.Matches[0].Groups[1, 2].Value
    $archive = Get-ReleaseFile "$name.zip"
    if ((Get-FileHash -LiteralPath $archive -Algorithm SHA256).Hash -ne $checksum) {
        throw "校验和不符，没有安装 (the checksum is wrong, so nothing was installed): $name.zip"
    }

    Expand-Archive -LiteralPath $archive -DestinationPath $scratch
    $program = Join-Path $Folder 'liao.exe'
    if (Get-Process -Name liao -ErrorAction SilentlyContinue | Where-Object Path -EQ $program) {
        throw '请先停止 liao (stop liao first)'
    }
    New-Item -ItemType Directory -Path $Folder -Force | Out-Null
    Get-ChildItem -LiteralPath (Join-Path $scratch $name) | Copy-Item -Destination $Folder -Recurse -Force
    Write-Output "已安装，双击即可启动 (installed; double-click to start it): $program"
} catch {
    [Console]::Error.WriteLine("liao: $($_.Exception.Message)")
    exit 1
} finally {
    Remove-Item -LiteralPath $scratch -Recurse -Force -ErrorAction SilentlyContinue
}
