<author lang="ar">
	<documents>
		<document><![CDATA[أنا زهقانة أوي النهارده ومش عايزة أنزل 😭]]></document>
		<document><![CDATA[ماما عملت محشي وأنا مبسوطة خالص ❤️]]></document>
		<document><![CDATA[إزاي الزحمة في القاهرة كده كل يوم؟]]></document>
		<document><![CDATA[صاحبتي حبيبتي وحشتيني أوي]]></document>
	</documents>
</author>
