// A server to kill, and a bad link to it.
using System;
using System.Diagnostics;
using System.Net;
using System.Net.Sockets;
using System.Text.RegularExpressions;
using System.Threading;
using static FDSync.Tests.Kit;

namespace FDSync.Tests
{
    sealed class StockServer : IDisposable
    {
        readonly string folder;
        Process process;

        public StockServer(string folder)
        {
            this.folder = folder;
            Start();
        }

        // The same after a restart.
        public int Port { get; private set; }

        public void Start()
        {
            string arguments = $"serve --json --key-file key --data-dir {folder} --listen 127.0.0.1:{Port}";
            process = Process.Start(new ProcessStartInfo(Command, arguments)
            {
                UseShellExecute = false,
                RedirectStandardOutput = true,
                RedirectStandardError = true,
            });
            process.BeginErrorReadLine();
            Port = int.Parse(Regex.Match(process.StandardOutput.ReadLine(), "\"listen\":\"[0-9.]+:([0-9]+)").Groups[1].Value);
        }

        public void Kill()
        {
            if (!process.HasExited) process.Kill();
            process.WaitForExit();
        }

        public void Dispose() => Kill();
    }

    // Passes one client's datagrams on, and loses a share of them both ways.
    sealed class LossyLink : IDisposable
    {
        readonly Socket socket = new Socket(AddressFamily.InterNetwork, SocketType.Dgram, ProtocolType.Udp);
        readonly Thread thread;
        public volatile int LossPercent, Lost;
        volatile bool isOpen = true;

        public LossyLink(int serverPort, int lossPercent)
        {
            LossPercent = lossPercent;
            socket.Bind(new IPEndPoint(IPAddress.Loopback, 0));
            thread = new Thread(() => Pass(new IPEndPoint(IPAddress.Loopback, serverPort)));
            thread.Start();
        }

        public int Port => ((IPEndPoint)socket.LocalEndPoint).Port;

        void Pass(EndPoint server)
        {
            var (buffer, random) = (new byte[1500], new Random(1));
            for (EndPoint client = null; isOpen;)
            {
                if (!socket.Poll(10000, SelectMode.SelectRead)) continue;
                EndPoint from = new IPEndPoint(IPAddress.Any, 0);
                int length = socket.ReceiveFrom(buffer, ref from);
                if (!from.Equals(server)) client = from;
                if (random.Next(100) < LossPercent) Lost++;
                else socket.SendTo(buffer, length, SocketFlags.None, from.Equals(server) ? client : server);
            }
        }

        public void Dispose()
        {
            isOpen = false;
            thread.Join();
            socket.Dispose();
        }
    }
}
