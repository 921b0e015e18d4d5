<author lang="en">
	<documents>
		<document><![CDATA[Arsenal defending like a pub side again]]></document>
		<document><![CDATA[Train to Leeds cancelled, replacement bus also cancelled. Quality.]]></document>
		<document><![CDATA[Proper pint and a pie before the match, can't beat it mate]]></document>
		<document><![CDATA[That was never a penalty, the ref's having a laugh]]></document>
		<document><![CDATA[Another Brexit debate on the BBC, marvellous]]></document>
		<document><![CDATA[Five-a-side with the lads, hamstring gone after two minutes]]></document>
		<document><![CDATA[England need a decent keeper before the summer]]></document>
	</documents>
</author>
